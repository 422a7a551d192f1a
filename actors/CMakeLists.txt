# CAF is seen by caf/ alone, so only that folder pays for its header.
cep_sources(caf_sources caf)
add_library(cep_caf OBJECT ${caf_sources})
cep_strict(cep_caf)
target_link_libraries(cep_caf PRIVATE cep_core CAF::core spdlog::spdlog)
target_precompile_headers(cep_caf PRIVATE <caf/all.hpp>)

set(kafka_sources connectors/kafka/kafka_client.cpp connectors/kafka/kafka_sink.cpp
                  connectors/kafka/kafka_source.cpp connectors/kafka/written_rows.cpp)
set(mqtt_sources connectors/mqtt/mqtt_client.cpp connectors/mqtt/mqtt_sink.cpp
                 connectors/mqtt/mqtt_source.cpp)
cep_sources(sources . EXCEPT caf TOGETHER connectors/http server COLD coordinator server
            ALONE cluster/greeting.cpp connectors/postgres/connection.cpp ${kafka_sources}
                  ${mqtt_sources})
add_library(cep_actors STATIC ${sources} $<TARGET_OBJECTS:cep_caf>)
add_library(cep::cep ALIAS cep_actors)
cep_strict(cep_actors)
target_include_directories(cep_actors
                           PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(cep_actors PUBLIC cep_core
                      PRIVATE absl::strings PkgConfig::re2 $<BUILD_INTERFACE:Boost::json> $<BUILD_INTERFACE:Boost::url>
                              CAF::io OpenSSL::SSL spdlog::spdlog Threads::Threads ${CMAKE_DL_LIBS})
# It is loaded when it is first used; see connectors/http/libcurl.hpp.
target_include_directories(cep_actors SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})

set_source_files_properties(cluster/greeting.cpp
                            PROPERTIES COMPILE_DEFINITIONS CEP_VERSION="${PROJECT_VERSION}")

if(mosquitto_FOUND)
  set_source_files_properties(${mqtt_sources} PROPERTIES COMPILE_DEFINITIONS CEP_HAS_MOSQUITTO
                                               INCLUDE_DIRECTORIES "${mosquitto_INCLUDE_DIRS}")
  target_link_libraries(cep_actors PRIVATE ${mosquitto_LINK_LIBRARIES})
endif()
# Like libcurl, it is loaded when it is first used.
pkg_check_modules(libpq libpq)
if(libpq_FOUND)
  set_source_files_properties(connectors/postgres/connection.cpp
                              PROPERTIES COMPILE_DEFINITIONS CEP_HAS_LIBPQ
                                         INCLUDE_DIRECTORIES "${libpq_INCLUDE_DIRS}")
endif()
if(rdkafka_FOUND)
  set_source_files_properties(${kafka_sources} PROPERTIES COMPILE_DEFINITIONS CEP_HAS_RDKAFKA
                                               INCLUDE_DIRECTORIES "${rdkafka_INCLUDE_DIRS}")
  target_link_libraries(cep_actors PRIVATE ${rdkafka_LINK_LIBRARIES})
endif()
