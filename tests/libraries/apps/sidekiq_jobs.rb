# frozen_string_literal: true

# Sidekiq jobs on the server at $REDIS_URL. Run as a program, it enqueues some and checks what a
# worker makes of them.

require 'sidekiq'
require 'sidekiq/api'
require 'sidekiq/scheduled'
require 'timeout'

Redis.silence_deprecations = true

# Counts its attempts, and fails at the first so many.
class Charge
  include Sidekiq::Worker
  sidekiq_options retry: 1

  def perform(order, failures)
    attempts = Sidekiq.redis { |redis| redis.hincrby('attempts', order, 1) }
    raise 'the bank is away' if attempts <= failures
  end
end

def wait_until
  Timeout.timeout(40) { sleep 0.01 until yield }
end

def expect(actual, expected)
  raise "expected #{expected.inspect}, got #{actual.inspect}" unless actual == expected
end

def attempts
  Sidekiq.redis { |redis| redis.hgetall('attempts') }
end

if $PROGRAM_NAME == __FILE__
  Sidekiq::Client.push_bulk('class' => Charge, 'args' => (1..50).map { |i| ["plain#{i}", 0] })
  Charge.perform_in(0.2, 'scheduled', 0)
  Charge.perform_in(3600, 'distant', 0)
  Charge.perform_async('recovers', 1)
  Charge.perform_async('hopeless', 9)

  # Left to itself, the worker takes many seconds to retry a job or to look at the schedule.
  wait_until do
    Sidekiq::RetrySet.new.each(&:add_to_queue)
    Sidekiq::Scheduled::Enq.new.enqueue_jobs
    Sidekiq::DeadSet.new.size == 1 && attempts.values.sum(&:to_i) >= 55
  end

  expect attempts.size, 53
  expect attempts.reject { |_, count| count == '1' }, { 'recovers' => '2', 'hopeless' => '2' }
  expect Sidekiq::DeadSet.new.map(&:args), [['hopeless', 9]]
  expect Sidekiq::ScheduledSet.new.map(&:args), [['distant', 0]]
  wait_until { Sidekiq::ProcessSet.new.any? }
  expect Sidekiq::ProcessSet.new.map { |process| process['concurrency'] }, [3]
  expect Sidekiq::Stats.new.enqueued, 0
end
