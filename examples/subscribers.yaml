# The functions and jobs of the subscriber examples: rondo apply -f examples/subscribers.yaml
functions:
  - {name: scan, executor: jetstream}
  - {name: greet, executor: nats}
jobs:
  - {name: scan-everywhere, function: scan, mode: broadcast}
  - {name: scan-in-shards, function: scan, shards: 4}
