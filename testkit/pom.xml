<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.evalpipe</groupId>
    <artifactId>evalpipe</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>evalpipe-testkit</artifactId>
  <description>What tests and benchmarks share: a scripted model, a broker, a browser and builders</description>

  <dependencies>
    <dependency>
      <groupId>dev.evalpipe</groupId>
      <artifactId>evalpipe-broker</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.evalpipe</groupId>
      <artifactId>evalpipe-runtime</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter-api</artifactId>
    </dependency>
    <dependency>
      <groupId>org.assertj</groupId>
      <artifactId>assertj-core</artifactId>
      <version>${assertj.version}</version>
    </dependency>
    <dependency>
      <groupId>org.awaitility</groupId>
      <artifactId>awaitility</artifactId>
      <version>${awaitility.version}</version>
    </dependency>
  </dependencies>
</project>
