#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <memory>
#include <utility>
#include <vector>

namespace keybell {

// Items in the order of their `key()`, all different, in a tree of short arrays. Adding at the back
// and removing at the front take constant time and seldom allocate; the rest takes O(log n).
template <typename Item>
class SortedRuns {
  using Key = decltype(std::declval<Item>().key());
  using Items = std::vector<Item>;

  // Never empty. The items before `start` have been removed.
  struct Run {
    const Item* begin() const { return items->data() + start; }
    const Item* end() const { return items->data() + items->size(); }
    size_t size() const { return items->size() - start; }
    bool is_shared() const { return items.use_count() > 1; }

    std::shared_ptr<Items> items;
    size_t start = 0;
  };
  // A run's key is above the items of earlier runs, and not above its own.
  using Runs = std::map<Key, Run>;
  using RunAt = typename Runs::const_iterator;

 public:
  // At an item or, when false, beyond the ends. Insert and Erase invalidate it.
  class Cursor {
   public:
    explicit operator bool() const { return item_ != nullptr; }
    const Item& operator*() const { return *item_; }
    const Item* operator->() const { return item_; }

    void Next() {
      if (++item_ != run_->second.end()) return;
      item_ = ++run_ == runs_->end() ? nullptr : run_->second.begin();
    }
    void Previous() {
      if (item_ != run_->second.begin()) {
        --item_;
      } else {
        item_ = run_ == runs_->begin() ? nullptr : (--run_)->second.end() - 1;
      }
    }

   private:
    friend class SortedRuns;

    const Runs* runs_ = nullptr;
    RunAt run_;
    const Item* item_ = nullptr;
  };

  SortedRuns() = default;
  // The two share each run until one of them changes it.
  SortedRuns(const SortedRuns& other) : runs_(other.runs_), size_(other.size_) {
    // The next item would part the last run anyway. And so a short one moves when it is copied.
    if (!empty()) Edit(std::prev(runs_.end()));
  }
  SortedRuns& operator=(const SortedRuns&) = delete;

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  // Roughly: without spare room.
  size_t memory() const {
    constexpr size_t kBytesPerRun = 144;  // its node, and the holder of its items
    return size_ * sizeof(Item) + runs_.size() * kBytesPerRun;
  }

  Cursor First() const {
    return empty() ? Cursor() : At(runs_.begin(), runs_.begin()->second.begin());
  }
  Cursor Last() const {
    if (empty()) return {};
    const auto run = std::prev(runs_.end());
    return At(run, run->second.end() - 1);
  }
  // The first item that is not below `key`.
  Cursor Seek(const Key& key) const {
    if (const Cursor first = First(); !first || key <= first->key()) return first;
    const RunAt run = RunOf(key);
    const Item* item = LowerBound(run->second, key);
    if (item != run->second.end()) return At(run, item);
    Cursor cursor = At(run, item - 1);
    cursor.Next();
    return cursor;
  }
  Cursor Find(const Key& key) const {
    const Cursor cursor = Seek(key);
    return cursor && cursor->key() == key ? cursor : Cursor();
  }

  // The key must stay as it is, except that the last item's may rise.
  // Of the cursors, only this one stays valid.
  Item& Edit(Cursor& cursor) {
    const std::ptrdiff_t index = cursor.item_ - cursor.run_->second.items->data();
    Item& item = (*Edit(cursor.run_).items)[index];
    cursor.item_ = &item;
    return item;
  }

  // Its key must be absent.
  void Insert(Item item) {
    const Cursor last = Last();
    ++size_;
    if (last && item.key() < last->key()) return InsertInside(std::move(item));
    Run& run = last && MakeRoom(Edit(last.run_)) ? Edit(last.run_) : AppendRun(item.key());
    run.items->push_back(std::move(item));
  }

  void Erase(Cursor cursor) {
    --size_;
    Edit(cursor);
    Run& run = Edit(cursor.run_);
    Items& items = *run.items;
    if (run.size() == 1) {
      items.clear();
      spare_ = std::move(run.items);
      runs_.erase(cursor.run_);
      return;
    }
    const auto item = items.begin() + (cursor.item_ - items.data());
    if (cursor.item_ - run.begin() < run.end() - cursor.item_) {
      std::move_backward(items.begin() + run.start, item, item + 1);
      items[run.start++] = Item();
    } else {
      items.erase(item);
    }
    // The runs at the ends are about to drain or fill; stragglers between them can stay for long.
    if (run.size() <= items.capacity() / 8 && cursor.run_ != runs_.begin() &&
        std::next(cursor.run_) != runs_.end()) {
      Compact(run);
      items.shrink_to_fit();
    }
  }

 private:
  static constexpr size_t kRunSize = 64;

  Cursor At(RunAt run, const Item* item) const {
    Cursor cursor;
    cursor.runs_ = &runs_;
    cursor.run_ = run;
    cursor.item_ = item;
    return cursor;
  }
  Run& Edit(RunAt at) {
    Run& run = const_cast<Run&>(at->second);
    if (run.is_shared()) [[unlikely]] {
      run.items = std::make_shared<Items>(*run.items);
    }
    return run;
  }

  // `key` must not be below the first run's.
  RunAt RunOf(const Key& key) const {
    const auto last = std::prev(runs_.end());
    return key >= last->first ? last : std::prev(runs_.upper_bound(key));
  }
  static const Item* LowerBound(const Run& run, const Key& key) {
    return std::partition_point(run.begin(), run.end(),
                                [&key](const Item& item) { return item.key() < key; });
  }

  static void Compact(Run& run) {
    run.items->erase(run.items->begin(), run.items->begin() + std::exchange(run.start, 0));
  }
  // Returns whether the run can take another item.
  static bool MakeRoom(Run& run) {
    const Items& items = *run.items;
    if (items.size() >= std::min(items.capacity(), kRunSize) && run.start >= run.size()) {
      Compact(run);
    }
    return items.size() < kRunSize;
  }

  Run& AppendRun(const Key& key) {
    if (!spare_) spare_ = std::make_shared<Items>();
    if (!runs_.empty()) spare_->reserve(kRunSize);
    return runs_.emplace_hint(runs_.end(), key, Run{std::move(spare_)})->second;
  }

  void InsertInside(Item item) {
    const Key key = item.key();
    if (key < runs_.begin()->first) {
      auto first = runs_.extract(runs_.begin());
      first.key() = key;
      runs_.insert(std::move(first));
    }
    if (Run& full = Edit(RunOf(key)); !MakeRoom(full)) Split(full);
    const Run& run = Edit(RunOf(key));
    run.items->insert(run.items->begin() + (LowerBound(run, key) - run.items->data()),
                      std::move(item));
  }

  void Split(Run& run) {
    const auto end = run.items->end();
    const auto middle = end - run.size() / 2;
    const Key key = middle->key();
    runs_.emplace(
        key, Run{std::make_shared<Items>(std::move_iterator(middle), std::move_iterator(end))});
    run.items->erase(middle, end);
  }

  Runs runs_;
  std::shared_ptr<Items> spare_;  // the room of the run that went last, for the next
  size_t size_ = 0;
};

}  // namespace keybell
