#include "app/process.h"

#include <filesystem>

#include "base/log.h"

namespace keybell {
namespace {

constexpr std::string_view kLogLevels[] = {"debug", "verbose", "notice", "warning", "nothing"};

}  // namespace

Process::Process(Settings& settings) : log_level_(static_cast<int>(LogLevel::kNotice)) {
  settings.Add({"dir", TextValue(directory_), "The working directory.", kProtected,
                [this] { return EnterDirectory(); }});
  settings.Add({"logfile", TextValue(log_file_), "The file to log to; empty is standard output.",
                kFixed, [this] { return SetLogFile(log_file_); }});
  settings.Add({"loglevel", ChoiceValue(log_level_, kLogLevels),
                "How much to log: debug, verbose, notice, warning or nothing.", 0, [this] {
                  SetLogLevel(static_cast<LogLevel>(log_level_));
                  return Ok();
                }});
}

Status Process::Start() { return EnterDirectory(); }

Status Process::EnterDirectory() {
  std::error_code error;
  std::filesystem::current_path(directory_, error);
  if (!error) directory_ = std::filesystem::current_path(error);
  return error ? Error(error.message()) : Ok();
}

}  // namespace keybell
