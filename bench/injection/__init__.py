"""The gate against a model that obeys every injection, on AgentDojo's tools and tasks."""
