# The Node that hack/tools gives the tests.
ARG BASE=docker.io/library/node:24.16.0-bookworm-slim

FROM ${BASE} AS dependencies
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --omit=dev --no-audit --no-fund && rm -rf /root/.npm

FROM dependencies AS build
# Of the development packages, the build needs only the compiler. `make test` checks the types.
RUN mkdir /compiler && cd /compiler && npm install --ignore-scripts --no-audit --no-fund \
  "typescript@$(node -p "require('/app/package-lock.json').packages['node_modules/typescript'].version")"
COPY tsconfig.json ./
COPY src src
COPY migrations migrations
# The checkout's file modes depend on its owner's umask, and the image's user must read them all.
RUN /compiler/node_modules/.bin/tsc --noCheck --types null \
  && mkdir -p /out/app /out/usr/local/bin \
  && mv package.json dist migrations /out/app \
  && chmod -R a+rX /out \
  && chmod a+x /out/app/dist/main.js \
  && ln -s /app/dist/main.js /out/usr/local/bin/outbox-relay

FROM dependencies
COPY --from=build /out /
ENV NODE_ENV=production
# Numeric, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
EXPOSE 9090
ENTRYPOINT ["outbox-relay"]
