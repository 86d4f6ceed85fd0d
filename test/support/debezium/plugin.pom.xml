<!-- Debezium's connector and its outbox event router, as one plugin of the worker. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId>
  <artifactId>plugin</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-connector-${connector}</artifactId>
      <version>${debezium.version}</version>
    </dependency>
  </dependencies>
</project>
