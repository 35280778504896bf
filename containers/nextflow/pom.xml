<?xml version="1.0" encoding="UTF-8"?>
<!-- Nextflow as its makers publish it for Maven, which honours a site's mirror settings. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>shakedown</groupId>
  <artifactId>nextflow-runtime</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <dependencyManagement>
    <dependencies>
      <!-- The published 25.04 releases depend on a version of this that was never published. -->
      <dependency>
        <groupId>io.nextflow</groupId>
        <artifactId>nf-lang</artifactId>
        <version>25.04.0</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>io.nextflow</groupId>
      <artifactId>nextflow</artifactId>
      <version>${nextflow.version}</version>
      <exclusions>
        <!-- Not published either, and only the HTTP event client needs it. -->
        <exclusion>
          <groupId>io.seqera</groupId>
          <artifactId>lib-trace</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
