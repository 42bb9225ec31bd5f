#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "framework/wire/subscriber.hpp"
#include "python/bindings/module.hpp"
#include "python/bindings/results.hpp"

namespace fovea::python {
namespace {

using namespace nb::literals;

class Feed {
 public:
  Feed(const std::string& endpoint, const std::optional<std::string>& stream, std::optional<double> timeout,
       const std::string& keywords)
      : subscriber_(endpoint, read_keywords(keywords, wire::client_keys())), timeout_(timeout) {
    subscriber_.subscribe(wire::topic(wire::result_kind, stream));
    subscriber_.subscribe(wire::topic(wire::status_kind));
  }

  Frame next() {
    const auto started = Clock::now();
    for (;;) {
      const bool was_silent = subscriber_.is_silent();
      auto message = receive();
      if (auto* body = message ? std::get_if<wire::Result>(&message->body) : nullptr) return {std::move(body->result)};
      if (subscriber_.renew_if_silent() && !was_silent) log("warning", "nothing comes from " + subscriber_.endpoint());
      check_signals();
      if (timeout_ && Clock::now() - started > *timeout_) {
        PyErr_Format(
            PyExc_TimeoutError, "%s",
            fmt::format("no result came from {} in {:g} s", subscriber_.endpoint(), timeout_->count()).c_str());
        throw nb::python_error();
      }
    }
  }

 private:
  std::optional<wire::Message> receive() {
    const WithoutGil released;
    return subscriber_.receive(wait_slice);
  }

  wire::Subscriber subscriber_;
  std::optional<Seconds> timeout_;
};

}  // namespace

void bind_feed(nb::module_& module) {
  nb::class_<Feed>(module, "Feed")
      .def(nb::init<const std::string&, const std::optional<std::string>&, std::optional<double>, const std::string&>(),
           "endpoint"_a, "stream"_a.none(), "timeout"_a.none(), "keywords"_a)
      .def("__next__", &Feed::next);
}

}  // namespace fovea::python
