# The official image of PostgreSQL, with pgaudit, HypoPG, pgvector and PostGIS. Build it from the repository's root. The
# image stays on Debian 12, because another C library or ICU may sort text differently, which corrupts indexes.

# The version is a major such as 16, which stands for its latest minor, or a pinned minor such as 16.4.
ARG POSTGRESQL_VERSION
FROM postgres:${POSTGRESQL_VERSION}-bookworm

# `apt-mark hold` keeps apt from upgrading a pinned minor. An extension's package requires a server with a recent LLVM
# only for its JIT bitcode, so the bitcode is left out, and apt is told that the server's LLVM is recent enough.
# pgBackRest is installed only for stores without TLS, which need a newer version than the toolkit has.
RUN apt-mark hold "postgresql-$PG_MAJOR" "postgresql-client-$PG_MAJOR" \
    && sed -i -E '/^Provides:/ s/(-jit-llvm) \(= [0-9]+\)/\1 (= 999)/' /var/lib/dpkg/status \
    && apt-get update \
    && apt-get install --yes --no-install-recommends \
        --option 'DPkg::Options::=--path-exclude=/usr/lib/postgresql/*/lib/bitcode/*' \
        "postgresql-$PG_MAJOR-pgaudit" "postgresql-$PG_MAJOR-hypopg" "postgresql-$PG_MAJOR-pgvector" \
        "postgresql-$PG_MAJOR-postgis-3" pgbackrest \
    && rm -rf /var/lib/apt/lists/*

# Images that start from this one build extensions against /opt/postgresql/bin/pg_config. The headers are unpacked
# and not installed, because their packages depend on clang.
RUN cd /tmp && apt-get update && apt-get download "postgresql-server-dev-$PG_MAJOR" libpq-dev \
    && for package in *.deb; do dpkg-deb --extract "$package" / || exit; done \
    && sed -i 's/^with_llvm.*/with_llvm = no/' "$(pg_config --pkglibdir)/pgxs/src/Makefile.global" \
    && mkdir /opt/postgresql \
    && ln -s "/usr/lib/postgresql/$PG_MAJOR/bin" "/usr/lib/postgresql/$PG_MAJOR/lib" /opt/postgresql/ \
    && ln -s "/usr/share/postgresql/$PG_MAJOR" /opt/postgresql/share \
    && rm -rf ./*.deb /var/lib/apt/lists/*

ENV PATH=/opt/postgresql/bin:${PATH} \
    LANG=C.UTF-8
USER 999:999

# If apt has upgraded the minor, or this minor cannot load an extension, the build fails instead of the first pod.
RUN test "$(dpkg-query --show --showformat '${Version}' "postgresql-$PG_MAJOR")" = "$PG_VERSION" \
    && initdb --no-sync --auth=trust /tmp/trial >/dev/null \
    && printf 'CREATE EXTENSION %s;\n' pgaudit hypopg vector postgis \
        | postgres --single -D /tmp/trial -c exit_on_error=on -c shared_preload_libraries=pgaudit postgres \
    && rm -rf /tmp/trial
