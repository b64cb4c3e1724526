# For a Prometheus on the inspection computer. To an existing one, add the job and the rule file.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: weftscan
    static_configs:
      - targets: ["127.0.0.1:8080"]
