"""Stands in for a custom metrics API, such as prometheus-adapter, so that a real HPA controller can work."""

import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

GROUP, VERSION = "custom.metrics.k8s.io", "v1beta2"


@contextmanager
def metrics_api(tenant, value_of):
    """`value_of(metric, pods)` is what each of the selected pods reports."""
    cluster = tenant.cluster

    class Metrics(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            is_served = url.path.startswith(f"/apis/{GROUP}/{VERSION}")
            body = _values(tenant, url, value_of) if "/pods/" in url.path else _RESOURCES
            self.send_response(200 if is_served else 404)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode() if is_served else b"")

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Metrics)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cluster.folder / "server.crt", cluster.folder / "server.key")
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    here = {"type": "ExternalName", "externalName": "localhost"}
    tenant.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "metrics"}, "spec": here})
    spec = {
        "group": GROUP,
        "version": VERSION,
        "service": {"namespace": tenant.namespace, "name": "metrics", "port": server.server_port},
        "insecureSkipTLSVerify": True,
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
    }
    name = f"{VERSION}.{GROUP}"
    cluster.apply(
        {
            "apiVersion": "apiregistration.k8s.io/v1",
            "kind": "APIService",
            "metadata": {"name": name},
            "spec": spec,
        }
    )
    try:
        yield
    finally:
        cluster.delete("APIService", name, None)
        server.shutdown()
        server.server_close()


_RESOURCES = {
    "kind": "APIResourceList",
    "apiVersion": "v1",
    "groupVersion": f"{GROUP}/{VERSION}",
    "resources": [
        {
            "name": "pods/*",
            "singularName": "",
            "namespaced": True,
            "kind": "MetricValueList",
            "verbs": ["get"],
        }
    ],
}


def _values(tenant, url, value_of):
    metric = url.path.rpartition("/")[2]
    pods = tenant.list("Pod", parse_qs(url.query)["labelSelector"][0])
    items = [
        {
            "describedObject": {"apiVersion": "/v1", "kind": "Pod", "name": pod["metadata"]["name"]},
            "metric": {"name": metric},
            "timestamp": pod["metadata"]["creationTimestamp"],
            "value": f"{round(1000 * value_of(metric, pods))}m",
        }
        for pod in pods
    ]
    return {"kind": "MetricValueList", "apiVersion": f"{GROUP}/{VERSION}", "metadata": {}, "items": items}
