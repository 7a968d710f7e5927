// spillway._core: the public header for Python. The package beside this file gives it names, types and documentation.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <spillway/spillway.h>

#include <atomic>
#include <chrono>
#include <future>
#include <mutex>

namespace py = pybind11;

namespace spillway {
namespace {

constexpr std::chrono::milliseconds kSignalInterval{50};

/// Names and paths may be in any encoding.
py::object decoded(const std::string& text) { return py::bytes{text}.attr("decode")("utf-8", "replace"); }

py::list all_decoded(const std::vector<std::string>& texts) {
  py::list list;
  for (const std::string& text : texts) list.append(decoded(text));
  return list;
}

/// Runs `work` on another thread. This one waits without the GIL, and wakes to run signal handlers and `progress`.
/// When either raises, the work is cancelled before the exception goes on.
template <typename Work>
auto interruptible(const py::object& progress, const Work& work) {
  std::atomic<bool> cancelled = false;
  std::mutex mutex;
  std::string latest;
  const auto note = [&](std::string_view status) {
    const std::lock_guard lock{mutex};
    latest = status;
  };
  const auto take_latest = [&] {
    const std::lock_guard lock{mutex};
    return std::exchange(latest, {});
  };
  auto answer = std::async(std::launch::async, work, Monitor{note, [&] { return cancelled.load(); }});
  const auto finished = [&] {
    const py::gil_scoped_release release;
    return answer.wait_for(kSignalInterval) == std::future_status::ready;
  };
  try {
    for (bool done = false; !done;) {
      done = finished();
      if (PyErr_CheckSignals() != 0) throw py::error_already_set{};
      if (const std::string status = take_latest(); !status.empty() && !progress.is_none()) progress(decoded(status));
    }
  } catch (const py::error_already_set&) {
    cancelled = true;
    while (!finished()) continue;
    throw;
  }
  return answer.get();
}

template <typename Reply>
auto question(Reply (Job::*ask)(const Options&) const) {
  return [ask](const Job& job, const Flags& flags, bool timeline, const py::object& progress) -> Answer {
    return interruptible(progress, [&](const Monitor& monitor) {
      return (job.*ask)({.flags = flags, .timeline = timeline, .monitor = monitor});
    });
  };
}

template <typename Reply>
auto fleet_question(Reply (*ask)(const std::vector<std::string>&, const Options&)) {
  return [ask](const std::vector<std::string>& inputs, const Flags& flags, const py::object& progress) -> Answer {
    return interruptible(progress,
                         [&](const Monitor& monitor) { return ask(inputs, {.flags = flags, .monitor = monitor}); });
  };
}

template <typename Render>
auto rendering(Render render) {
  return [render](const Answer& answer) {
    std::string text;
    {
      const py::gil_scoped_release release;
      text = render(answer.report);
    }
    return decoded(text);
  };
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is pybind11's
void translate_error(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const py::object type = py::module_::import("spillway").attr("Error");
    PyErr_SetObject(type.ptr(), type(decoded(error.what()), decoded(error.fix())).ptr());
  }
}

void define_module(py::module_& core) {
  py::register_local_exception_translator(translate_error);
  core.attr("version") = std::string{version()};

  py::class_<Answer>{core, "Answer"}
      .def("text", rendering([](const Report& report) { return report.text(); }))
      .def("json", rendering([](const Report& report) { return report.json(); }))
      .def("csv", rendering([](const Report& report) { return report.csv(); }))
      .def("html", rendering([](const Report& report) { return report.html(); }))
      .def("warnings", [](const Answer& answer) { return all_decoded(answer.warnings); });

  py::class_<Job>{core, "Job"}
      .def("name", [](const Job& job) { return decoded(job.name()); })
      .def("warnings", [](const Job& job) { return all_decoded(job.warnings()); })
      .def("run", question(&Job::run))
      .def("compare", question(&Job::compare))
      .def("recommend", question(&Job::recommend))
      .def("headroom", question(&Job::headroom))
      .def("diagnose", question(&Job::diagnose));

  core.def("load", [](const std::vector<std::string>& sources, const Flags& flags, const py::object& progress) {
    return interruptible(
        progress, [&](const Monitor& monitor) { return Job::load(sources, {.flags = flags, .monitor = monitor}); });
  });
  core.def("parse", [](const std::string& scenario, const Flags& flags, const py::object& progress) {
    return interruptible(
        progress, [&](const Monitor& monitor) { return Job::parse(scenario, {.flags = flags, .monitor = monitor}); });
  });
  core.def("capacity", [](const std::vector<std::string>& inputs, const Flags& flags, const py::object& progress) {
    const Capacity sized = interruptible(
        progress, [&](const Monitor& monitor) { return capacity(inputs, {.flags = flags, .monitor = monitor}); });
    return py::make_tuple(Answer{sized.report, sized.warnings, sized.files}, decoded(sized.calendar));
  });
  core.def("verify", fleet_question(verify));
  core.def("headroom", fleet_question(headroom));
  core.def("plan", [](const std::vector<std::string>& inputs, const Flags& flags, const py::object& progress) {
    const Plan planned = interruptible(
        progress, [&](const Monitor& monitor) { return plan(inputs, {.flags = flags, .monitor = monitor}); });
    return py::make_tuple(Answer{planned.report, planned.warnings, planned.files}, decoded(planned.policy));
  });
}

}  // namespace
}  // namespace spillway

PYBIND11_MODULE(_core, core) { spillway::define_module(core); }
