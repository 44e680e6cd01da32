# docker compose up --detach --build, then: docker compose exec errandry errandry open
services:
  errandry:
    build:
      context: .
      args:
        EXTRAS: ${ERRANDRY_EXTRAS:-}
    init: true
    restart: unless-stopped
    stop_grace_period: 60s
    ports:
      - 127.0.0.1:7733:7733
    volumes:
      - home:/home/errandry
    # Each is passed on only if it is set, in your shell or in a .env file beside this one.
    environment:
      - ERRANDRY_MODEL
      - ERRANDRY_MODEL_URL
      - ERRANDRY_MODEL_KEY
      - ERRANDRY_PASSPHRASE
      - ANTHROPIC_API_KEY
      - OPENAI_API_KEY
      - OPENROUTER_API_KEY
      - GEMINI_API_KEY
      - DEEPSEEK_API_KEY
      - DASHSCOPE_API_KEY
      - TZ
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
      # Docker's filter refuses new namespaces and mounts. Each cell gets a filter of Errandry's.
      - seccomp=unconfined
      # Docker's profile refuses every mount, also inside a user namespace.
      - apparmor=unconfined
      # While parts of /proc are masked, the kernel lets no cell mount its own.
      - systempaths=unconfined

volumes:
  home:
