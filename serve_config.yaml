# serve deploy serve_config.yaml
# It takes its key from SIMULEE_API_KEY, in the environment that Ray started in on the head node.
proxy_location: HeadOnly
http_options:
  host: 127.0.0.1  # Serve's own default is every interface
  port: 8000
logging_config:
  enable_access_log: false
applications:
  - name: simulee
    import_path: cluster.commands.serve:application
    # The options of `simulee serve`. Name files by a URI, or by a path that every node shares.
    args:
      population: s3://bucket/class.json
      jobs: s3://bucket/jobs
      queue: 512
    deployments:
      - name: pair
        ray_actor_options:
          num_cpus: 3
          num_gpus: 1
        autoscaling_config:
          min_replicas: 1
          max_replicas: 8
          target_ongoing_requests: 32
          upscale_delay_s: 10
          downscale_delay_s: 600
