# For `promtool test rules`. Each alert fires for one series, and spares a healthy one.
rule_files: [../../packaging/keybell.rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="keybell", instance="a"}', values: 0x20}
      - {series: 'up{job="keybell", instance="b"}', values: 1x20}
      - {series: 'keybell_health{instance="a", state="disk-failing"}', values: 1x20}
      - {series: 'keybell_health{instance="b", state="disk-failing"}', values: 0x20}
      - {series: 'keybell_health{instance="b", state="ready"}', values: 1x20}
      - {series: 'keybell_feed_full{feed="f"}', values: 1x20}
      - {series: 'keybell_feed_full{feed="g"}', values: 0x20}
      - {series: 'keybell_feed_rejected_commands_total{feed="f"}', values: 0+1x20}
      - {series: 'keybell_feed_rejected_commands_total{feed="g"}', values: 7x20}
      - {series: 'keybell_feed_dropped_records_total{feed="f"}', values: 0+1x20}
      - {series: 'keybell_feed_dropped_records_total{feed="g"}', values: 7x20}
      - {series: 'keybell_group_oldest_unacknowledged_seconds{instance="a", feed="f", group="mailers"}', values: 0+60x20}
      - {series: 'keybell_group_oldest_unacknowledged_seconds{instance="a", feed="f", group="billing"}', values: 1x20}
      - {series: 'keybell_feed_oldest_unacknowledged_seconds{instance="a", feed="f"}', values: 0+60x20}
      - {series: 'keybell_feed_oldest_unacknowledged_seconds{instance="a", feed="g"}', values: 0+60x20}
      - {series: 'keybell_feed_oldest_unacknowledged_seconds{instance="b", feed="g"}', values: 0+60x20}
      - {series: 'keybell_is_replica{instance="b"}', values: 1x20}
      - {series: 'keybell_expiry_lateness_seconds_bucket{instance="a", le="0.1"}', values: 0+90x20}
      - {series: 'keybell_expiry_lateness_seconds_bucket{instance="a", le="1"}', values: 0+100x20}
      - {series: 'keybell_expiry_lateness_seconds_bucket{instance="a", le="+Inf"}', values: 0+100x20}
      - {series: 'keybell_expiry_lateness_seconds_bucket{instance="b", le="0.1"}', values: 0+100x20}
      - {series: 'keybell_expiry_lateness_seconds_bucket{instance="b", le="+Inf"}', values: 0+100x20}
      - {series: 'keybell_clients_dropped_for_output_total{instance="a"}', values: 0+1x20}
      - {series: 'keybell_clients_dropped_for_output_total{instance="b"}', values: 7x20}
      - {series: 'keybell_primary_link_up{instance="a"}', values: 1x20}
      - {series: 'keybell_primary_link_up{instance="b"}', values: 0x20}
    promql_expr_test:
      - expr: count by (alertname, instance, feed) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="KeybellDown", instance="a"}', value: 1}
          - {labels: '{alertname="KeybellDiskFailing", instance="a"}', value: 1}
          - {labels: '{alertname="KeybellFeedFull", feed="f"}', value: 1}
          - {labels: '{alertname="KeybellFeedDropping", feed="f"}', value: 1}
          - {labels: '{alertname="KeybellGroupStuck", instance="a", feed="f"}', value: 1}
          - {labels: '{alertname="KeybellGroupStuck", instance="a", feed="g"}', value: 1}
          - {labels: '{alertname="KeybellExpiryLate", instance="a"}', value: 1}
          - {labels: '{alertname="KeybellSubscribersDropped", instance="a"}', value: 1}
          - {labels: '{alertname="KeybellPrimaryLost", instance="b"}', value: 1}
    alert_rule_test:
      - {alertname: KeybellGroupStuck, eval_time: 5m, exp_alerts: []}
      - alertname: KeybellGroupStuck
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, feed: f, group: mailers}
            exp_annotations: {summary: A record of feed f has waited over five minutes for mailers.}
          - exp_labels: {severity: warning, instance: a, feed: g}
            exp_annotations: {summary: A record of feed g has waited over five minutes for a group.}
