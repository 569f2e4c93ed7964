name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  everything:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - run: .ci/run

  apache-kafka:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    env:
      CI: "true"
      TAMIZ_TEST_KAFKA: 127.0.0.1:9092
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - name: Start the compose file's Kafka
        run: |
          echo "TAMIZ_MONGO__URI=mongodb://mongo:27017/?replicaSet=tamiz" > .env
          echo "TAMIZ_ARCHIVE__PSEUDONYM_KEY=$(openssl rand -hex 32)" >> .env
          echo "POSTGRES_PASSWORD=$(openssl rand -hex 32)" >> .env
          docker compose up --wait kafka
      - run: make setup
      - run: .venv/bin/pytest tests/stream tests/archive tests/ops
      - name: Build the image, and create the topics with it
        run: docker compose run --rm --build init
      - name: Try the alerts
        run: docker compose run --rm --entrypoint promtool prometheus test rules /etc/prometheus/alerts_test.yml
