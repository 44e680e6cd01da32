# Start it with compose.yaml, which has the options that bubblewrap needs. See docs/machines.md.
FROM debian:12-slim

# Extras to install now, such as "browser documents". All but the browser can also wait for their
# first use, and are then installed again in each new container.
ARG EXTRAS=""

# Debian keeps only the latest version of a package, and $browser is a list.
# hadolint ignore=DL3008,SC2086
RUN case " $EXTRAS " in *" browser "*) browser="chromium fonts-liberation libatomic1" ;; *) browser="" ;; esac \
    && apt-get update \
    && apt-get install -y --no-install-recommends \
        bubblewrap ca-certificates curl libgomp1 python3 python3-pip $browser \
    && rm -rf /var/lib/apt/lists/*

RUN useradd --uid 1000 --create-home errandry \
    && install -d -o errandry -g errandry /opt/errandry
WORKDIR /opt/errandry
COPY --chown=1000:1000 . .
USER 1000:1000

RUN export UV_NO_CACHE=1 PIP_NO_CACHE_DIR=1 \
    && scripts/install \
    && for extra in $EXTRAS; do scripts/install --extra "$extra" || exit; done

ENV HOME=/home/errandry PATH=/opt/errandry/.venv/bin:$PATH
VOLUME /home/errandry
EXPOSE 7733
HEALTHCHECK --interval=1m --timeout=30s --start-period=2m \
    CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:7733/health/ready"]
ENTRYPOINT ["/opt/errandry/scripts/run"]
CMD ["up", "--listen", "0.0.0.0", "--no-browser"]
