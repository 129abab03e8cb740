# A minor that is older than Debian 12, such as 14.5, with pgaudit and HypoPG. Build it from the repository's root.
#
# The official image of such a minor is based on an older Debian, which may sort text differently. So PostgreSQL is
# compiled here, against the same C library and ICU as every other version.
FROM debian:bookworm-slim AS build
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bison build-essential bzip2 ca-certificates curl flex libicu-dev libkrb5-dev liblz4-dev libreadline-dev \
        libssl-dev libxml2-dev libzstd-dev perl pkg-config tzdata uuid-dev zlib1g-dev \
    && rm -rf /var/lib/apt/lists/*
COPY images/postgresql/compile.sh /usr/local/bin/
ARG POSTGRESQL_VERSION
ARG HYPOPG_VERSION=1.4.2
RUN bash /usr/local/bin/compile.sh "${POSTGRESQL_VERSION}" "${HYPOPG_VERSION}"

FROM debian:bookworm-slim
# Most servers that are imported or followed have databases in en_US.UTF-8.
RUN groupadd --system --gid 999 postgres \
    && useradd --system --uid 999 --gid 999 --home-dir /var/lib/postgresql --shell /bin/bash postgres \
    && apt-get update \
    && apt-get install --yes --no-install-recommends \
        ca-certificates libgssapi-krb5-2 libicu72 liblz4-1 libnss-wrapper libreadline8 libssl3 libuuid1 libxml2 \
        libzstd1 locales tzdata zlib1g \
    && localedef -i en_US -f UTF-8 en_US.UTF-8 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/postgresql /opt/postgresql
ENV PATH=/opt/postgresql/bin:${PATH} \
    LANG=C.UTF-8
USER 999:999
# If a program or library is missing, the build fails instead of the first pod.
RUN postgres --version && psql --version && pg_rewind --version && test -f "$(pg_config --pkglibdir)/pgaudit.so"
CMD ["postgres", "--version"]
