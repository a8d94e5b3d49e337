# Values for AWS's neuron-helm-chart, for `hardware.allocation: DRA`. The two cannot share a node.
devicePlugin:
  enabled: false
draDriver:
  enabled: true
npd:
  enabled: false
