# Needs the CPU build of ONNX Runtime, and ONNXRUNTIME set to the folder that has its lib/:
#
#   micromamba create -y -p ./ort -c conda-forge 'onnxruntime-cpp=*=*cpu*'
#   ONNXRUNTIME=$PWD/ort dlshake test scenarios/optional --tag onnxruntime
name: ONNX Runtime runs a session on a worker
description: >
  A quantized product leaves a thread_local buffer on the calling thread. Until that thread ends
  and runs the buffer's destructor, dlclose cannot unload the library.
tags: [optional, onnxruntime]
timeout: 20s
time: 5s
define:
  # The square of a 2x2 matrix of bytes, as an ONNX ModelProto.
  - &model
    type: uint8
    array: [
      0x08, 8,                                # ir_version
      0x42, 2, 0x10, 13,                      # opset_import
      0x3a, 71,                               # graph
      0x12, 1, 0x67,                          #   name: g
      0x0a, 24,                               #   node
      0x0a, 1, 0x78, 0x0a, 1, 0x78,           #     inputs: x, x
      0x12, 1, 0x79,                          #     output: y
      0x22, 13, 0x4d, 0x61, 0x74, 0x4d, 0x75, #     op_type: MatMulInteger
      0x6c, 0x49, 0x6e, 0x74, 0x65, 0x67, 0x65, 0x72,
      0x5a, 19, 0x0a, 1, 0x78,                #   input x
      0x12, 14, 0x0a, 12, 0x08, 2,            #     a tensor of uint8
      0x12, 8, 0x0a, 2, 8, 2, 0x0a, 2, 8, 2,  #     with the shape [2, 2]
      0x62, 19, 0x0a, 1, 0x79,                #   output y
      0x12, 14, 0x0a, 12, 0x08, 6,            #     a tensor of int32
      0x12, 8, 0x0a, 2, 8, 2, 0x0a, 2, 8, 2]  #     with the same shape

  # The numbers are places in struct OrtApi, which only ever grows. A null status means success.
  - &open
    - {load: "${ONNXRUNTIME}/lib/libonnxruntime.so.1", as: ort}
    - {call: ort.OrtGetApiBase, save: base}
    - {call: "$base[0]", args: [14], save: api, not-equals: null} # GetApi
    - {call: "$api[3]", args: [3, scenario, {out: env}], equals: null} # CreateEnv
    - {call: "$api[10]", args: [{out: options}], equals: null} # CreateSessionOptions
    - {call: "$api[24]", args: [$options, 1], equals: null} # SetIntraOpNumThreads
    - {call: "$api[69]", args: [0, 0, {out: memory}], equals: null} # CreateCpuMemoryInfo

  - &run
    thread: worker
    steps:
      - call: $api[8] # CreateSessionFromArray
        args: [$env, *model, 79, $options, {out: session}]
        equals: null
      - call: $api[49] # CreateTensorWithDataAsOrtValue
        args:
          - $memory
          - {array: [1, 2, 3, 4], type: uint8}
          - 4
          - {array: [2, 2], type: long}
          - 2
          - 2 # of uint8
          - {out: x}
        equals: null
      - call: $api[9] # Run
        args:
          - $session
          - null
          - {array: [x], type: string}
          - {array: [$x], type: pointer}
          - 1
          - {array: [y], type: string}
          - 1
          - {out: y}
        equals: null
      - {call: "$api[51]", args: [$y, {out: square}], equals: null} # GetTensorMutableData
      - {read: "$square[3]", type: int, equals: 22}

  - &release
    always: true
    steps:
      - {call: "$api[96]", args: [$y]} # ReleaseValue
      - {call: "$api[96]", args: [$x]}
      - {call: "$api[95]", args: [$session]} # ReleaseSession
      - {call: "$api[94]", args: [$memory]} # ReleaseMemoryInfo
      - {call: "$api[100]", args: [$options]} # ReleaseSessionOptions
      - {call: "$api[92]", args: [$env]} # ReleaseEnv

variants:
  - name: the worker lives on
    steps: [*open, *run, *release, unload: ort, resident: ort, end: worker]
    expect: {kind: not-unloaded, library: "libonnxruntime*", summary: "*thread_local*"}
  - name: the worker ends first
    steps: [*open, *run, *release, end: worker, unload: ort, unloaded: ort]
