# Alerts for Prometheus, which should scrape each server's http-port in a job named keybell.
groups:
  - name: keybell
    rules:
      - alert: KeybellDown
        expr: up{job="keybell"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: KeybellDiskFailing
        expr: keybell_health{state="disk-failing"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses writes, since its disk is full or failing."

      - alert: KeybellFeedFull
        expr: keybell_feed_full == 1 or increase(keybell_feed_rejected_commands_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Feed {{ $labels.feed }} is refusing writes to what it covers."

      - alert: KeybellFeedDropping
        expr: increase(keybell_feed_dropped_records_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Feed {{ $labels.feed }} has dropped records that a group needed."

      # The second term is for a Prometheus whose user may not run FEED.INFO.
      - alert: KeybellGroupStuck
        expr: >-
          (keybell_group_oldest_unacknowledged_seconds
           or ignoring(group) keybell_feed_oldest_unacknowledged_seconds) > 300
          unless on(job, instance) keybell_is_replica == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: >-
            A record of feed {{ $labels.feed }} has waited over five minutes for
            {{ or $labels.group "a group" }}.

      - alert: KeybellExpiryLate
        expr: histogram_quantile(0.99, rate(keybell_expiry_lateness_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, over 1% of keys expire more than 100 ms late."

      - alert: KeybellSubscribersDropped
        expr: increase(keybell_clients_dropped_for_output_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has closed clients that did not read their messages."

      - alert: KeybellPrimaryLost
        expr: keybell_primary_link_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Replica {{ $labels.instance }} is not following its primary."
