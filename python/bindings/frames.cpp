#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <condition_variable>
#include <deque>
#include <thread>

#include "client/viewer.hpp"
#include "pipelines/api.hpp"
#include "pipelines/shorthand.hpp"
#include "python/bindings/module.hpp"
#include "python/bindings/results.hpp"

namespace fovea::python {
namespace {

using namespace nb::literals;

// With this many results waiting, the streams wait: a file is read more slowly, and a camera drops frames.
constexpr size_t most_waiting = 4;
constexpr size_t most_notes = 1000;  // further ones are dropped

// A deployment that runs on a thread of its own, from the first call of `next`.
class Frames {
 public:
  Frames(const std::vector<std::string>& operands, const std::string& keywords)
      : runner_(shorthand_deployment(operands, read_keywords(keywords, shorthand_keys()))) {
    if (const auto& api = runner_.deployment().api) {
      api_.emplace(runner_, *api, [this](const std::string& text) { note("info", text); });
      note("info", "the API is at " + api_->url());
    }
    if (const auto& view = runner_.deployment().view) {
      viewer_ = open_own_viewer(*view);
      note("warning", "the live view is at " + viewer_->url());
    }
  }

  ~Frames() {
    stop();
    const WithoutGil released;  // a stage may need it to finish
    if (thread_.joinable()) thread_.join();
  }
  Frames(const Frames&) = delete;
  Frames& operator=(const Frames&) = delete;

  Frame next() {
    if (!std::exchange(is_started_, true)) {
      for (const auto& [name, model] : runner_.models()) announce(*model);
      thread_ = std::thread(&Frames::run, this);
    }
    image_.reset();
    for (;;) {
      auto [item, notes, has_ended] = wait();
      for (const auto& [level, text] : notes) log(level, text);
      if (item) {
        if (item->image) image_ = std::make_shared<const Image>(std::move(*item->image));
        return {std::move(item->result), image_ != nullptr, image_};
      }
      if (has_ended && failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
      if (has_ended) throw nb::stop_iteration();
      check_signals();
    }
  }

  // Frames that were read still reach the outputs. If Ctrl-C ends the wait for that, the streams are left to run.
  void close() {
    is_started_ = true;
    if (!thread_.joinable() || std::exchange(is_closing_, true)) return;
    stop();
    for (bool has_ended = false; !has_ended;) {
      Notes notes;
      std::tie(std::ignore, notes, has_ended) = wait();
      for (const auto& [level, text] : notes) log(level, text);
      if (has_ended || PyErr_CheckSignals() == 0) continue;
      nb::find(this).inc_ref();
      throw nb::python_error();
    }
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  struct Item {
    FrameResult result;
    std::optional<Image> image;
  };
  using Notes = std::vector<std::pair<const char*, std::string>>;

  void stop() {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    items_.clear();
    room_.notify_all();
  }

  std::tuple<std::optional<Item>, Notes, bool> wait() {
    const WithoutGil released;
    std::unique_lock lock(mutex_);
    news_.wait_for(lock, wait_slice, [&] { return !items_.empty() || has_ended_; });
    std::optional<Item> item;
    if (!items_.empty()) {
      item = std::move(items_.front());
      items_.pop_front();
      room_.notify_one();
    }
    return {std::move(item), std::exchange(notes_, {}), has_ended_};
  }

  void note(const char* level, const std::string& text) {
    const std::scoped_lock lock(mutex_);
    if (notes_.size() < most_notes) notes_.emplace_back(level, text);
  }

  void put(const FrameResult& result, std::optional<Image> image) {
    Item item{result, std::move(image)};
    std::unique_lock lock(mutex_);
    room_.wait(lock, [&] { return items_.size() < most_waiting || is_closed_; });
    if (is_closed_) return;
    items_.push_back(std::move(item));
    lock.unlock();
    news_.notify_one();
  }

  void run_to_the_end() {
    const bool fails_at_once = runner_.deployment().sources.size() == 1 && !runner_.deployment().is_unattended();
    std::string first_failure;
    Runner::Observer observer{.consumer = std::bind_front(&Frames::put, this), .takes_signals = false};
    observer.event = [&](const std::string& stream, const Event& event) {
      if (event.kind == "camera_down" || event.kind == "unreadable")
        note("warning", fmt::format("{}: {}: {}", stream, event.kind, event.reason));
    };
    observer.failure = [&](const std::string& text) {
      if (first_failure.empty()) first_failure = text;
      if (!fails_at_once) note("error", text);
    };
    observer.warning = std::bind_front(&Frames::note, this, "warning");
    observer.news = std::bind_front(&Frames::note, this, "info");
    observer.tick = [&] {
      const std::scoped_lock lock(mutex_);
      return !is_closed_;
    };
    const auto outcome = runner_.run(observer);
    for (const auto& [name, model] : runner_.models()) {
      if (const auto doubt = model->doubt(); !doubt.empty()) note("warning", doubt);
    }
    if (outcome.failed) throw Error("{}", first_failure);
  }

  void run() {
    try {
      run_to_the_end();
    } catch (...) {
      failure_ = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    has_ended_ = true;
    news_.notify_all();
  }

  std::mutex mutex_;  // guards the next four
  std::deque<Item> items_;
  Notes notes_;
  bool is_closed_ = false;
  bool has_ended_ = false;
  std::condition_variable news_;
  std::condition_variable room_;
  std::exception_ptr failure_;  // written before has_ended_

  Runner runner_;
  std::optional<Api> api_;
  std::unique_ptr<Viewer> viewer_;
  bool is_started_ = false;
  bool is_closing_ = false;
  std::thread thread_;
  std::shared_ptr<const Image> image_;  // of the latest frame alone, or a list of frames would hold a whole video
};

}  // namespace

void bind_frames(nb::module_& module) {
  nb::class_<Frames>(module, "Frames", nb::is_weak_referenceable())
      .def(nb::init<const std::vector<std::string>&, const std::string&>(), "operands"_a, "keywords"_a,
           nb::call_guard<WithoutGil>())
      .def("__next__", &Frames::next)
      .def("close", &Frames::close);
}

}  // namespace fovea::python
