# The Trainium node. Create it once the capacity block is active.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: specinference
  region: ${AWS_REGION}
managedNodeGroups:
  - name: trn2
    # For this instance type eksctl takes the family's Neuron image, which has the driver.
    amiFamily: AmazonLinux2023
    instanceType: trn2.48xlarge
    availabilityZones:
      - ${BLOCK_ZONE}
    instanceMarketOptions:
      marketType: capacity-block
    capacityReservation:
      capacityReservationTarget:
        capacityReservationID: ${BLOCK_ID}
    minSize: 0
    desiredCapacity: 1
    maxSize: 1
    # Each pod keeps its weights and its compiled model on this disk. At gp3's default of 125 MiB/s,
    # writing them would be the slowest part of a start.
    volumeSize: 1000
    volumeType: gp3
    volumeThroughput: 1000
    volumeIOPS: 4000
    disablePodIMDS: true
    taints:
      - {key: aws.amazon.com/neuron, value: "true", effect: NoSchedule}
