// libcurl, loaded when it is first used. Linked in the usual way, it and the 25 libraries that it
// needs add 9 ms and 8 MB to every start of the program.
#pragma once

#include <curl/curl.h>

#include "actors/connectors/http/http_message.hpp"
#include "actors/connectors/loaded_library.hpp"

namespace cep {

class libcurl_functions : loaded_library<http_error> {
 public:
  libcurl_functions() : loaded_library("libcurl.so.4") {}

  decltype(&curl_easy_cleanup) easy_cleanup{find("curl_easy_cleanup")};
  decltype(&curl_easy_getinfo) easy_getinfo{find("curl_easy_getinfo")};
  decltype(&curl_easy_init) easy_init{find("curl_easy_init")};
  decltype(&curl_easy_nextheader) easy_nextheader{find("curl_easy_nextheader")};
  decltype(&curl_easy_reset) easy_reset{find("curl_easy_reset")};
  decltype(&curl_easy_setopt) easy_setopt{find("curl_easy_setopt")};
  decltype(&curl_easy_strerror) easy_strerror{find("curl_easy_strerror")};
  decltype(&curl_getdate) getdate{find("curl_getdate")};
  decltype(&curl_global_init) global_init{find("curl_global_init")};
  decltype(&curl_multi_add_handle) multi_add_handle{find("curl_multi_add_handle")};
  decltype(&curl_multi_cleanup) multi_cleanup{find("curl_multi_cleanup")};
  decltype(&curl_multi_info_read) multi_info_read{find("curl_multi_info_read")};
  decltype(&curl_multi_init) multi_init{find("curl_multi_init")};
  decltype(&curl_multi_perform) multi_perform{find("curl_multi_perform")};
  decltype(&curl_multi_poll) multi_poll{find("curl_multi_poll")};
  decltype(&curl_multi_remove_handle) multi_remove_handle{find("curl_multi_remove_handle")};
  decltype(&curl_multi_strerror) multi_strerror{find("curl_multi_strerror")};
  decltype(&curl_multi_wakeup) multi_wakeup{find("curl_multi_wakeup")};
  decltype(&curl_slist_append) slist_append{find("curl_slist_append")};
  decltype(&curl_slist_free_all) slist_free_all{find("curl_slist_free_all")};
};

/// Throws http_error if the library is missing.
inline const libcurl_functions& libcurl() {
  static const libcurl_functions functions;
  return functions;
}

}  // namespace cep
