#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "base/result.h"

namespace keybell {

// Starts the name of a snapshot's field, or a logged PING's argument, that no reader may skip.
inline constexpr std::string_view kRequires = "keybell-requires";

// State that is no key, but is stored and replicated with the keys. Redis and Valkey pass over
// auxiliary fields and notes.
class Annex {
 public:
  using Fields = std::map<std::string, std::string, std::less<>>;

  // These two are asked at the instant of a snapshot.
  virtual void SaveFields(Fields& /*fields*/) const {}
  virtual void SaveLibraries(FunctionRef<void(std::string_view code)> /*save*/) const {}

  // Called once a snapshot's keys are loaded.
  virtual Status LoadFields(const Fields& /*fields*/) { return Ok(); }
  // These two return whether it was for this annex. A note is what Journal::Note was given.
  virtual Result<bool> LoadLibrary(std::string_view /*code*/) { return false; }
  virtual Result<bool> ApplyNote(int /*db*/, std::string_view /*note*/) { return false; }
  // Called at start-up, once everything is loaded. An error stops it.
  virtual Status CheckLoaded() { return Ok(); }
  // The log goes on with a write of Redis's or Valkey's, which knew nothing of the annex.
  virtual void BeforeForeignWrite() {}
  // All keys are about to be thrown away, for other data to be loaded.
  virtual void Discard() {}

 protected:
  ~Annex() = default;
};

}  // namespace keybell
