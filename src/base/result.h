#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace keybell {

// Success, or an error's text. Text meant for a client starts with its code, such as "ERR".
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Status&& other) noexcept : message_(std::exchange(other.message_, nullptr)) {}
  Status& operator=(Status&& other) noexcept {
    std::swap(message_, other.message_);
    return *this;
  }
  ~Status() {
    if (message_ != nullptr) [[unlikely]] {
      Release(message_);
    }
  }

  bool ok() const { return message_ == nullptr; }
  std::string_view message() const { return ok() ? std::string_view() : *message_; }

 private:
  friend Status Error(std::string_view message);
  static void Release(std::string* message);

  std::string* message_ = nullptr;
};

inline Status Ok() { return {}; }

[[gnu::cold]] Status Error(std::string_view message);
[[gnu::cold]] Status FormattedError(fmt::string_view format, fmt::format_args args);

template <typename First, typename... Rest>
Status Error(fmt::format_string<const First&, const Rest&...> format, const First& first,
             const Rest&... rest) {
  return FormattedError(format, fmt::make_format_args(first, rest...));
}

// A value, or the error that prevented it.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(Status error) : status_(std::move(error)) {}
  template <typename From = T>
    requires std::is_convertible_v<From&&, T>
  Result(From&& value) : value_(std::in_place, std::forward<From>(value)) {}
  // For a value that is dear to move: it is made in place, and can then turn out a failure.
  template <typename... Arguments>
  explicit Result(std::in_place_t, Arguments&&... arguments)
      : value_(std::in_place, std::forward<Arguments>(arguments)...) {}
  void Fail(Status error) {
    status_ = std::move(error);
    value_.reset();
  }

  bool ok() const { return status_.ok(); }
  std::string_view message() const { return status_.message(); }
  Status status() && { return std::move(status_); }

  T& operator*() & { return *value_; }
  const T& operator*() const& { return *value_; }
  T&& operator*() && { return std::move(*value_); }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }

 private:
  Status status_;
  std::optional<T> value_;
};

}  // namespace keybell

// KB_TRY(status) returns the status if it is an error.
// KB_TRY(auto name, result) does the same for a Result, and otherwise declares `name`.
#define KB_TRY(...) KB_PICK_THIRD(__VA_ARGS__, KB_TRY_RESULT, KB_TRY_STATUS)(__VA_ARGS__)

#define KB_PICK_THIRD(first, second, third, ...) third
#define KB_JOIN_EXPANDED(left, right) left##right
#define KB_JOIN(left, right) KB_JOIN_EXPANDED(left, right)
#define KB_TRY_STATUS(expression)                                           \
  do {                                                                      \
    if (::keybell::Status tried = (expression); !tried.ok()) [[unlikely]] { \
      return tried;                                                         \
    }                                                                       \
  } while (false)
#define KB_TRY_RESULT(target, expression) KB_TRY_AS(KB_JOIN(tried_, __LINE__), target, expression)
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define KB_TRY_AS(result, target, expression) \
  auto result = (expression);                 \
  if (!result.ok()) [[unlikely]] {            \
    return std::move(result).status();        \
  }                                           \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
