# Kafka, PostgreSQL and the tamiz services, for a MongoDB of your own. See docs/deployment.md.
name: tamiz

x-tamiz: &tamiz
  image: tamiz:0.1.0
  pull_policy: never
  env_file: .env
  environment:
    TAMIZ_CONFIG: /etc/tamiz.toml
    TAMIZ_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
    TAMIZ_MONGO__URI: ${TAMIZ_MONGO__URI:?copy deploy/example.env to .env and fill it in}
    TAMIZ_ARCHIVE__PSEUDONYM_KEY: ${TAMIZ_ARCHIVE__PSEUDONYM_KEY:?set it in .env}
    TAMIZ_STORE__URL: ${TAMIZ_STORE__URL:-postgresql://tamiz@postgres/tamiz}
    TAMIZ_STORE__INTAKE: "false" # It is a service of its own here.
    # Beside the address and not in it, so that no character needs escaping.
    PGPASSWORD: &store-password ${POSTGRES_PASSWORD:?set it in .env}
    GRAFANA_PASSWORD: "" # which env_file would otherwise hand to every service
    # For a Prometheus on this network. No port is published, so workers can be scaled.
    TAMIZ_MONITORING__HOST: 0.0.0.0
    TAMIZ_MONITORING__PORT: "9700"
    HADOOP_USER_NAME: tamiz
  volumes:
    - ${TAMIZ_TOML:-./deploy/empty.toml}:/etc/tamiz.toml:ro
    - archive:/var/lib/tamiz
    - kernels:/home/tamiz
  extra_hosts: ["host.docker.internal:host-gateway"]
  init: true # As process 1, tamiz would not get the signals that it has no handler for.
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *tamiz
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    init: { condition: service_completed_successfully }
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request as web; web.build_opener(web.ProxyHandler({})).open("http://127.0.0.1:9700/healthz")
    interval: 15s
    timeout: 10s
    start_period: 60s

x-hadoop: &hadoop
  image: apache/hadoop:3.4.1
  profiles: [hdfs]
  restart: unless-stopped
  environment:
    CORE-SITE.XML_fs.defaultFS: hdfs://namenode:8020
    HDFS-SITE.XML_dfs.replication: "1"
    HDFS-SITE.XML_dfs.namenode.name.dir: /data/name
    HDFS-SITE.XML_dfs.namenode.rpc-bind-host: 0.0.0.0
    HDFS-SITE.XML_dfs.datanode.data.dir: /data/blocks
    HDFS-SITE.XML_dfs.datanode.synconclose: "true"

services:
  kafka:
    extends: { file: deploy/kafka.yml, service: kafka }

  postgres:
    image: postgres:17.6
    restart: unless-stopped
    shm_size: 256mb # Parallel queries and VACUUM can need more than Docker's 64 MB.
    environment:
      POSTGRES_USER: tamiz
      POSTGRES_PASSWORD: *store-password
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --no-locale
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: # over TCP, which opens only once the database has been created
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tamiz]
      interval: 10s
      timeout: 10s
      start_period: 30s

  init:
    <<: *tamiz
    build: { context: ., dockerfile: deploy/Dockerfile }
    command: [init]
    depends_on:
      kafka: { condition: service_healthy }
      postgres: { condition: service_healthy }

  capture:
    <<: *service
    command: [capture]

  worker:
    <<: *service
    command: [worker]
    scale: ${WORKERS:-1}

  archive:
    <<: *service
    command: [archive]

  intake:
    <<: *service
    command: [intake]

  dashboard:
    <<: *service
    command: [dashboard, --host, 0.0.0.0]
    ports: ["127.0.0.1:8700:8700"]

  api: # which needs a key first
    <<: *service
    profiles: [api]
    command: [api, --host, 0.0.0.0]
    ports: ["127.0.0.1:8701:8701"]

  notify:
    <<: *service
    profiles: [notify]
    command: [notify]

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/healthy"]
      interval: 15s
      timeout: 10s

  grafana:
    image: grafana/grafana:12.1.1
    profiles: [monitoring]
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    # With no password it would take "admin". Compose's own check would ask for one even from
    # those who do not use this profile.
    entrypoint:
      - sh
      - -c
      - ': "$${GF_SECURITY_ADMIN_PASSWORD:?set GRAFANA_PASSWORD in .env}"; exec /run.sh'
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:-}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/tamiz.json
      # Like tamiz, it is to call nobody outside.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    volumes:
      - ./deploy/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - grafana:/var/lib/grafana
    depends_on: [prometheus]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 15s
      timeout: 10s
      start_period: 60s

  mongo:
    image: mongo:8.0.13
    profiles: [mongo]
    restart: unless-stopped
    command: [--replSet, tamiz, --bind_ip_all]
    ports: ["127.0.0.1:27017:27017"]
    volumes: ["mongo:/data/db"]
    healthcheck: # which also starts the replica set, the first time
      test:
        - CMD
        - mongosh
        - --quiet
        - --eval
        - |
          if (!db.hello().setName) rs.initiate({ _id: "tamiz", members: [{ _id: 0, host: "mongo:27017" }] });
          quit(db.hello().isWritablePrimary ? 0 : 1);
      interval: 10s
      timeout: 10s
      start_period: 30s

  namenode:
    <<: *hadoop
    hostname: namenode
    # Without -force, it formats only a volume that is empty.
    command: [bash, -c, "hdfs namenode -format -nonInteractive; exec hdfs namenode"]
    volumes: ["namenode:/data"]
    healthcheck:
      test: [CMD, hdfs, dfs, -test, -d, /]
      interval: 30s
      timeout: 20s
      start_period: 60s

  datanode:
    <<: *hadoop
    hostname: datanode
    command: [hdfs, datanode]
    volumes: ["datanode:/data"]
    depends_on:
      namenode: { condition: service_healthy }
    healthcheck:
      test: [CMD, hdfs, dfsadmin, -getDatanodeInfo, "datanode:9867"]
      interval: 30s
      timeout: 20s
      start_period: 60s

  hdfs-init:
    <<: *hadoop
    restart: on-failure
    command: [bash, -c, "hdfs dfs -mkdir -p /tamiz && hdfs dfs -chown tamiz /tamiz"]
    depends_on:
      datanode: { condition: service_healthy }

volumes:
  archive:
  datanode:
  grafana:
  kafka:
  kernels:
  mongo:
  namenode:
  postgres:
  prometheus:
