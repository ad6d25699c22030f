#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "commands/deadline_argument.h"
#include "engine/call.h"

namespace keybell {

// Each of these options may be repeated. One that conflicts with an earlier one is not accepted.

// NX or XX.
class PresenceOption {
 public:
  bool Accept(ArgReader& reader) {
    if (!only_present_ && reader.Accept("nx")) return only_missing_ = true;
    if (!only_missing_ && reader.Accept("xx")) return only_present_ = true;
    return false;
  }
  bool given() const { return only_missing_ || only_present_; }
  bool Allows(bool present) const { return present ? !only_missing_ : !only_present_; }

 private:
  bool only_missing_ = false;
  bool only_present_ = false;
};

// EX, PX, EXAT or PXAT with its number, or the one word that a command takes instead of them.
class DeadlineOption {
 public:
  bool Accept(ArgReader& reader, std::string_view word) {
    if (const auto form = AcceptDeadlineForm(reader)) {
      number_ = reader.Next();
      if (has_word_ || (form_ && form_ != form)) reader.Fail();
      form_ = form;
      return true;
    }
    if (!form_ && reader.Accept(word)) return has_word_ = true;
    return false;
  }
  bool has_word() const { return has_word_; }
  bool has_number() const { return form_.has_value(); }
  bool given() const { return has_word() || has_number(); }

  // kNever without a number.
  Result<int64_t> Deadline(const Call& call) const {
    if (!form_) return kNever;
    return ToDeadline(call, number_, *form_, 1);
  }

 private:
  std::string_view number_;
  std::optional<DeadlineForm> form_;
  bool has_word_ = false;
};

}  // namespace keybell
