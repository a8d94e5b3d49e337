# Values for AWS's neuron-helm-chart, for `hardware.allocation: DevicePlugin`.
devicePlugin:
  enabled: true
# Installs `my-scheduler`, which gives a pod devices that are connected to each other.
scheduler:
  enabled: true
# The node problem detector wants IAM rights of its own.
npd:
  enabled: false
