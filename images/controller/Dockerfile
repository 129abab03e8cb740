# The controller, and the agent that an init container copies into each database pod. Build it from the repository's root.
ARG NODE_IMAGE=node:lts-bookworm-slim

# The bundles are plain JavaScript and WebAssembly, so one build serves every architecture.
FROM --platform=$BUILDPLATFORM ${NODE_IMAGE} AS build
WORKDIR /source
COPY .npmrc package.json package-lock.json ./
COPY scripts/prepare.js scripts/
RUN npm ci --include=dev
COPY tsconfig.json ./
COPY scripts/bundle.ts scripts/
COPY agent agent
COPY cli cli
COPY controller controller
COPY kube kube
COPY lib lib
RUN npx tsx scripts/bundle.ts /bundles && chmod 755 /bundles/*.js

FROM ${NODE_IMAGE}
COPY --from=build /bundles/controller.js /bundles/agent.js /bundles/analyst.js /bundles/libpg-query.wasm /opt/howdah/
RUN ln -s /opt/howdah/controller.js /usr/local/bin/howdah-controller \
    && ln -s /opt/howdah/agent.js /usr/local/bin/howdah-agent
USER 1000:1000
ENTRYPOINT ["howdah-controller"]
