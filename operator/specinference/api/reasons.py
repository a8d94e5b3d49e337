"""The reasons that the operator gives in conditions and Events. docs/troubleshooting.md explains each."""

from enum import StrEnum


class Reason(StrEnum):
    """A reason is one stable word for scripts. Those that come from a Job are in `JobReason`."""

    # Any kind
    INVALID_SPEC = "InvalidSpec"
    NAME_CONFLICT = "NameConflict"
    FORBIDDEN = "Forbidden"
    REQUEST_FAILED = "RequestFailed"
    INTERNAL_ERROR = "InternalError"

    # Pods, of a variant or of a Job
    PENDING = "Pending"
    DOWNLOADING = "Downloading"
    COMPILING = "Compiling"
    LOADING = "Loading"
    POD_NOT_CREATED = "PodNotCreated"
    UNSCHEDULABLE = "Unschedulable"
    IMAGE_PULL_FAILED = "ImagePullFailed"
    CONTAINER_NOT_CREATED = "ContainerNotCreated"
    DOWNLOAD_FAILED = "DownloadFailed"
    ENGINE_FAILED = "EngineFailed"
    POD_EVICTED = "PodEvicted"
    STARTUP_TIMEOUT = "StartupTimeout"

    # Jobs
    JOB_FAILED = "JobFailed"
    UNREADABLE_RESULT = "UnreadableResult"
    RESULT_TOO_LARGE = "ResultTooLarge"

    # A pair
    AVAILABLE = "Available"
    SCALED_TO_ZERO = "ScaledToZero"
    PAUSED = "Paused"
    NO_CACHE = "NoCache"
    CHECKING = "Checking"
    PASSED = "Passed"
    SKIPPED = "Skipped"
    PREFLIGHT_FAILED = "PreflightFailed"
    ALREADY_RUNNING = "AlreadyRunning"
    CORRECTION_PENDING = "CorrectionPending"
    AUTOSCALER_ON_DEPLOYMENT = "AutoscalerOnDeployment"

    # Its rollout
    UPDATING = "Updating"
    SOAKING = "Soaking"
    CANARY_FAILED = "CanaryFailed"
    NO_CANARY = "NoCanary"
    VERIFYING = "Verifying"
    VERIFICATION_FAILED = "VerificationFailed"
    HANDOVER = "Handover"
    HANDOVER_BLOCKED = "HandoverBlocked"
    HANDOVER_FAILED = "HandoverFailed"

    # Whether its variants can be compared
    SAME_SETTINGS = "SameSettings"
    NOT_DEPLOYED = "NotDeployed"
    SETTINGS_DIFFER = "SettingsDiffer"
    IMAGES_DIFFER = "ImagesDiffer"
    DEPLOYMENT_EDITED = "DeploymentEdited"

    # Its traffic
    REQUESTED = "Requested"
    OVERRIDE = "Override"
    VERDICT = "Verdict"
    NO_VERDICT = "NoVerdict"
    KEEPING_CAPACITY = "KeepingCapacity"
    FAILOVER = "Failover"
    RECOVERING = "Recovering"
    RESTART = "Restart"
    SAMPLING_NOT_PRESERVED = "SamplingNotPreserved"
    LOSSY_VERIFICATION = "LossyVerification"
    ANSWERS_DIFFER = "AnswersDiffer"
    BORROWED = "Borrowed"
    STARTING = "Starting"
    FRONT_SERVICE_DOWN = "FrontServiceDown"
    SWITCHING = "Switching"
    SWITCH_FAILED = "SwitchFailed"
    TRAFFIC_SWITCHED = "TrafficSwitched"

    # Whether speculation pays on that traffic
    PAYING = "Paying"
    NOT_PAYING = "NotPaying"
    NO_DATA = "NoData"

    # A benchmark
    INFERENCE_NOT_FOUND = "InferenceNotFound"
    SERVICE_NOT_FOUND = "ServiceNotFound"
    WAITING_FOR_PODS = "WaitingForPods"
    NOT_COMPARABLE = "NotComparable"
    QUEUED = "Queued"
    RUNNING = "Running"
    POD_RESTARTED = "PodRestarted"
    ENGINE_CRASHED = "EngineCrashed"
    COMPLETE = "Complete"

    # A tuning
    REPLAYING = "Replaying"
    TRYING = "Trying"
    TRIAL_COMPLETE = "TrialComplete"
    TRIAL_FAILED = "TrialFailed"
    INVALID = "Invalid"
    NO_TRIAL_SUCCEEDED = "NoTrialSucceeded"
    SHARED_HASH_CHANGED = "SharedHashChanged"
    RECORD_UNREADABLE = "RecordUnreadable"
