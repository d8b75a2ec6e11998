name: OpenSSL hashes across reloads
description: libcrypto asks never to be unloaded, so every cycle meets the same copy.
tags: [libraries]
time: 3s
steps:
  - repeat: 20
    steps:
      - load: libcrypto.so.3
      - call: crypto.SHA256
        args: [abc, 3, {buffer: 32, save: digest}]
        not-equals: null
        thread: worker
      - {read: "$digest[0]", type: uint8, equals: 0xba}
      - {read: "$digest[31]", type: uint8, equals: 0xad}
      - unload: crypto
      - resident: crypto
      - end: worker
