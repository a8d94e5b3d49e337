apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "specinference.metadata" (dict "root" .) | nindent 2 }}
spec:
  replicas: {{ include "specinference.replicas" . }}
  strategy:
    type: RollingUpdate
    # With no surge, an upgrade needs no spare room, even where each replica must have a node of its own.
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "specinference.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "specinference.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "specinference.name" . }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      affinity:
        {{- include "specinference.affinity" . | nindent 8 }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: operator
          image: {{ include "specinference.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - operator
            {{- range .Values.watchNamespaces }}
            - --namespace={{ . }}
            {{- end }}
            - --image={{ include "specinference.image" . }}
            {{- with .Values.replayImage }}
            - --replay-image={{ . }}
            {{- end }}
            - --own-service-account={{ .Release.Namespace }}/{{ include "specinference.name" . }}
            - --leader-elect
            - --leader-election-namespace={{ .Release.Namespace }}
            - --leader-election-id={{ include "specinference.name" . }}
            - --health-port=8080
            - --metrics-port=8081
            - --log-level={{ .Values.logLevel }}
          env:
            # Without it, kopf looks up the user's name, which a bare uid may not have.
            - name: POD_ID
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.name
          ports:
            - {name: health, containerPort: 8080}
            - {name: metrics, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 10
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
