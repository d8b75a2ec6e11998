steps:
  - {load: "${PLUGIN}", as: plugin}
  - {call: plugin.plugin_name, returns: string, equals: sample}
  - unload: plugin
  - unloaded: plugin
