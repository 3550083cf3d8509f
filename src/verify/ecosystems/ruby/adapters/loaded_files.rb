# frozen_string_literal: true

# Every Ruby process of a run loads this. It lists the files that the process has loaded, for Tribunal to read.

at_exit do
  paths = [File.expand_path($PROGRAM_NAME), *$LOADED_FEATURES]
  File.binwrite("#{__dir__}/../reports/loaded-#{Process.pid}.txt", paths.map(&:b).join("\n"))
end
