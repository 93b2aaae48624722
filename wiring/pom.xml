<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.evalpipe</groupId>
    <artifactId>evalpipe</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>evalpipe-wiring</artifactId>
  <description>Builds the services of one process</description>

  <dependencies>
    <dependency>
      <groupId>dev.evalpipe</groupId>
      <artifactId>evalpipe-loader-service</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.evalpipe</groupId>
      <artifactId>evalpipe-sandbox-service</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.evalpipe</groupId>
      <artifactId>evalpipe-agent-service</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.evalpipe</groupId>
      <artifactId>evalpipe-scorer-service</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.evalpipe</groupId>
      <artifactId>evalpipe-exporter-service</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
