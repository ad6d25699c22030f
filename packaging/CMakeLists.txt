# What `cmake --install` installs, and the packages that CPack makes of it.
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME server)

set(manual ${CMAKE_CURRENT_BINARY_DIR}/keybell-server.1)
configure_file(keybell-server.1.in ${manual} @ONLY)
file(ARCHIVE_CREATE OUTPUT ${manual}.gz PATHS ${manual} FORMAT raw COMPRESSION GZip)

install(TARGETS keybell-server)
install(FILES ${manual}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
# Only a sample, so that installing again never overwrites the file that is in use.
install(FILES keybell.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/keybell)
install(FILES keybell.rules.yml DESTINATION ${CMAKE_INSTALL_DATADIR}/keybell)
install(FILES keybell.service DESTINATION lib/systemd/system)
install(FILES keybell.sysusers DESTINATION lib/sysusers.d RENAME keybell.conf)
install(FILES ../README.md ../CHANGELOG.md ../CONTRIBUTING.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)

# dpkg does guard a file that the user has edited.
install(FILES keybell.conf DESTINATION /etc/keybell COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES ../LICENSE TYPE DOC RENAME copyright COMPONENT debian EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/per_generator.cmake)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME keybell-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Keybell authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "in-memory data store for Redis clients, with key events")
set(CPACK_PACKAGE_DESCRIPTION
    "Keybell speaks the Redis protocol and reads Redis's config and data files.
It tells clients on time what has happened to their keys.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_KEYBELL_BUILD ${PROJECT_BINARY_DIR})

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "systemd-standalone-sysusers | systemd-sysusers")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS redis-tools)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
