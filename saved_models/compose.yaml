services:
  serving:
    image: tensorflow/serving
    command:
      - --model_config_file=/models/models.config
      - --model_config_file_poll_wait_seconds=60
      - --enable_batching
      - --batching_parameters_file=/models/batching.config
    volumes:
      - .:/models:ro
    ports:
      # The server has no authentication, so only this machine can reach it.
      - 127.0.0.1:8500:8500 # gRPC
      - 127.0.0.1:8501:8501 # REST
