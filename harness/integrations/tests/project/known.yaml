format: 1
suppressions:
  - kind: use-after-unload
    reason: the sample's deliberate bug
