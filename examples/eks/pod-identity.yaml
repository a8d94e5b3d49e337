# Gives the ServiceAccount models/specinference-models the rights of iam-policy.json. Use this or irsa.yaml.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: specinference
  region: ${AWS_REGION}
iam:
  podIdentityAssociations:
    - namespace: models
      serviceAccountName: specinference-models
      createServiceAccount: true
      permissionPolicyARNs:
        - ${POLICY_ARN}
