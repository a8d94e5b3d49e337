"""The reasons that our Jobs, init containers and checks can report."""

from enum import StrEnum


class JobReason(StrEnum):
    """A reason names the kind of an error, a finding or a dropped draft.

    Stored models hold it as a plain string, since a Job of another release may have written one more.
    """

    # Any input
    INVALID_INPUT = "InvalidInput"
    INVALID_PROMPTS = "InvalidPrompts"

    # Storage
    NOT_FOUND = "NotFound"
    ACCESS_DENIED = "AccessDenied"
    STORAGE_UNREACHABLE = "StorageUnreachable"
    SOURCE_CHANGED = "SourceChanged"
    CHECKSUM_MISMATCH = "ChecksumMismatch"
    NO_SPACE = "NoSpace"
    UNSAFE_FILE_NAME = "UnsafeFileName"

    # A model's files
    MODEL_NOT_FOUND = "ModelNotFound"
    MODEL_INCOMPLETE = "ModelIncomplete"
    MODEL_DAMAGED = "ModelDamaged"
    NO_CHAT_TEMPLATE = "NoChatTemplate"
    REMOTE_CODE = "RemoteCode"

    # A draft beside its target
    TOKENIZER_MISMATCH = "TokenizerMismatch"
    TOKENIZER_UNVERIFIED = "TokenizerUnverified"
    ADDED_TOKENS_DIFFER = "AddedTokensDiffer"
    ARCHITECTURE_MISMATCH = "ArchitectureMismatch"
    METHOD_MISMATCH = "MethodMismatch"
    DRAFT_FOR_ANOTHER_TARGET = "DraftForAnotherTarget"
    DRAFT_NOT_SMALLER = "DraftNotSmaller"
    DRAFT_CONTEXT_SHORTER = "DraftContextShorter"

    # The engine's settings and the hardware
    METHOD_NOT_SUPPORTED = "MethodNotSupported"
    SETTING_NOT_SUPPORTED = "SettingNotSupported"
    TOO_FEW_DEVICES = "TooFewDevices"
    SMALL_BATCH = "SmallBatch"
    LOSSY_VERIFICATION = "LossyVerification"
    CONTEXT_TOO_LONG = "ContextTooLong"
    HEADS_NOT_DIVISIBLE = "HeadsNotDivisible"
    DOES_NOT_FIT = "DoesNotFit"
    TIGHT_FIT = "TightFit"
    FIT_UNKNOWN = "FitUnknown"
    NO_CACHE = "NoCache"
    INSTANCE_NOT_SUPPORTED = "InstanceNotSupported"
    SAMPLING_NOT_PRESERVED = "SamplingNotPreserved"

    # The prompts that `check` counts
    PROMPTS_TOO_LONG = "PromptsTooLong"
    PROMPTS_REFUSED = "PromptsRefused"
    REPLIES_CUT_SHORT = "RepliesCutShort"
    TOOL_CALLS_NOT_ENABLED = "ToolCallsNotEnabled"
    STRUCTURED_OUTPUTS_NOT_ENABLED = "StructuredOutputsNotEnabled"
    PROMPTS_UNCHECKED = "PromptsUnchecked"

    # A benchmark or a replay
    ENGINE_UNREACHABLE = "EngineUnreachable"
    BASELINE_FAILED = "BaselineFailed"
    REPLAY_UNAVAILABLE = "ReplayUnavailable"
    REPLAY_UNSUPPORTED = "ReplayUnsupported"
