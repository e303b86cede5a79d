# From the repository's root: docker build -f deploy/Dockerfile -t firebreak .
FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/presets presets
COPY --from=build /app/dist dist
# The home folder is all that it writes to, so the root file system can be read-only.
RUN install -d -o 10001 -g 10001 -m 700 /var/lib/firebreak
ENV NODE_ENV=production FIREBREAK_HOME=/var/lib/firebreak
USER 10001:10001
WORKDIR /etc/firebreak
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["--help"]
