"""Telling the plant's systems: syslog, MQTT, a webhook and Prometheus."""
