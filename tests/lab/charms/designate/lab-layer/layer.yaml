base: debian@12
packages:
  - designate-api
  - designate-central
  - designate-mdns
  - designate-producer
  - designate-worker
  - rabbitmq-server
  - mariadb-server
  - python3-pymysql
  - bind9-utils
