version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  ignore_only:
    # Their first values are real defaults.
    ENUM_ZERO_VALUE_SUFFIX:
      - primd/v1/quantile.proto
      - primd/v1/select.proto
