# The same rights as pod-identity.yaml, through IAM roles for service accounts.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: specinference
  region: ${AWS_REGION}
iam:
  withOIDC: true
  serviceAccounts:
    - metadata:
        namespace: models
        name: specinference-models
      attachPolicyARNs:
        - ${POLICY_ARN}
