# frozen_string_literal: true

# Runs the minitest files that its arguments name, and writes events for Tribunal to read, one JSON object on each line.

require 'json'

# Sees each result, whichever reporters the project has chosen.
module TribunalEvents
  FILE = File.open("#{__dir__}/../reports/events-#{Process.pid}.jsonl", 'a')
  FILE.sync = true

  #: (String, **untyped) -> void
  def self.emit(event, **fields)
    FILE.write("#{JSON.generate({ event: event, **fields })}\n")
  end

  #: (Object) -> String
  def self.text(value)
    value.to_s.dup.force_encoding('UTF-8').scrub
  end

  #: (Exception) -> Hash[Symbol, untyped]
  def self.describe(error)
    { types: error.class.ancestors.map(&:to_s), raised_in: error.backtrace_locations&.first&.absolute_path }
  end

  #: (Minitest::Result) -> void
  def self.emit_result(result)
    status = result.passed? ? 'pass' : 'fail'
    # The number in the name of an `it` block changes when a block is added above it.
    name = "#{result.klass}##{result.name.sub(/\Atest_\d{4}_/, '')}"
    emit('test', file: File.expand_path(result.source_location.first), name: text(name),
                 status: result.skipped? ? 'skip' : status, message: result.passed? ? '' : text(result),
                 errors: result.failures.map { |failure| describe(failure.error) })
  end

  #: (Minitest::Result) -> void
  def record(result)
    TribunalEvents.emit_result(result)
    super
  end

  #: () -> void
  def report
    TribunalEvents.emit('finished')
    super
  end
end

TribunalEvents.emit('started')
ARGV.shift(ARGV.size).map { |name| File.expand_path(name) }.each do |file|
  require file
rescue ScriptError, StandardError => e
  warn e.full_message(highlight: false)
  TribunalEvents.emit('broken', file: file, message: TribunalEvents.text(e.full_message(highlight: false)))
end
require 'minitest/autorun'
Minitest::CompositeReporter.prepend(TribunalEvents)
