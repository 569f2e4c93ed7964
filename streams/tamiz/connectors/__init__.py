"""The edges: Kafka, MongoDB and the pump between a source and a sink."""
