#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Prometheus's text format. Names are given without the prefix "keybell_".
namespace keybell::http {

class Exposition {
 public:
  // Without a type, it is a counter if its name ends in _total, and else a gauge.
  void Family(std::string_view name, std::string_view help, std::string_view type = {});
  // These two belong to the last family.
  void Sample(double value, std::string_view labels = {}, std::string_view suffix = {});
  void Sample(std::string_view value, std::string_view labels, std::string_view suffix = {});

  std::string text;

 private:
  std::string_view name_;
};

// Families that each have a sample for every row. Their text repeats all labels for each family, so
// the values are taken at once, and the text is written in pieces.
class SampleTable {
 public:
  struct Family {
    std::string_view name;
    std::string_view help;
  };

  explicit SampleTable(std::span<const Family> families)
      : families_(families), values_(families.size()) {}

  // `labels` is not empty, and there is a value for each family.
  template <typename... Numbers>
  void AddRow(std::string_view labels, Numbers... values) {
    AddDoubles(labels, {static_cast<double>(values)...});
  }
  size_t rows() const { return rows_; }
  size_t label_bytes() const { return labels_.size() - rows_; }
  // Of all that Write gives.
  size_t TextSize() const;

  // Stops once the text has `enough` bytes, and goes on with the same `out`. True at the end.
  bool Write(Exposition& out, size_t enough);

 private:
  void AddDoubles(std::string_view labels, std::initializer_list<double> values);

  std::span<const Family> families_;
  size_t rows_ = 0;
  // These have a line for each row.
  std::string labels_;
  std::vector<std::string> values_;

  // Where Write goes on.
  size_t family_ = 0;
  size_t label_at_ = 0;
  size_t value_at_ = 0;
};

}  // namespace keybell::http
