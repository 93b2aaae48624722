# Stands in for the maven image where the package is built already.
FROM evalpipe-test/jdk:1
COPY package /source/cli/target/evalpipe/evalpipe
RUN ln -s /bin/true /usr/local/bin/mvn
