#pragma once

#include <memory>
#include <stdexcept>

namespace tsdf {
namespace detail {
class Message;
}

/// Base of the library's errors. The message names the file, the cause and the cure.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  /// Private to the library: the message with its settings as data, for the program and Python.
  explicit Error(const detail::Message& message);
  [[nodiscard]] detail::Message message() const;

 private:
  std::shared_ptr<const detail::Message> message_;
};

/// A file, a setting or an argument is wrong. The command exits with status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The machine ran short of memory, disk or GPU. The command exits with status 3.
class ResourceError : public Error {
 public:
  using Error::Error;
};

}  // namespace tsdf
