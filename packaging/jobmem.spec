# For EL 8 and 9, with EPEL and CRB (PowerTools on 8) enabled: make deps rpm
# It has been built only on Debian, and never installed on EL: see docs/platforms.md.

# EL 9 dropped libcgroup. Without it the cgroups must be mounted at /sys/fs/cgroup.
%if 0%{?rhel} >= 9
%bcond_with libcgroup
%else
%bcond_without libcgroup
%endif
%global make_options WITH_LIBCGROUP=%{?with_libcgroup:1}%{!?with_libcgroup:0} PREFIX=%{_prefix} SBINDIR=%{_sbindir}

Name:           jobmem
Version:        0.2.0
Release:        1%{?dist}
Summary:        Memory recorder for the jobs on a batch worker node
License:        MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc make pkgconfig systemd-rpm-macros
BuildRequires:  inih-devel jansson-devel libsmartcols-devel libuv-devel ncurses-devel
BuildRequires:  sqlite-devel uthash-devel
%if %{with libcgroup}
BuildRequires:  libcgroup-devel
%endif
%{?systemd_requires}
# A reload runs /bin/kill.
Requires:       util-linux

%description
jobmem records how much memory each batch job needed, why it was killed, and
what it should ask for next time. It reads the kernel's cgroup files and finds
the jobs of Slurm, HTCondor, LSF, PBS, Torque, Grid Engine, Flux and OAR with
no configuration.

%prep
%autosetup
%if 0%{?rhel} == 8
# systemd 239 would log each of these as unknown.
sed -i -E '/^Protect(Clock|Hostname|KernelLogs)=/d' systemd/*.service
%endif

%build
%set_build_flags
%make_build %{make_options}

%install
# The same flags as above, or make would compile everything again without them.
%set_build_flags
%make_install %{make_options}

%post
systemd-sysusers jobmem.conf
%systemd_post jobmemd.service

%preun
%systemd_preun jobmemd.service jobmemd.socket jobmem-reader.service jobmem-reader.socket jobmem-gpu.socket jobmem-catch-up.timer jobmem-metrics.timer jobmem-snapshot.timer

%postun
# The helpers exit with the daemon, and the new one starts them again.
%systemd_postun_with_restart jobmemd.service

%files
%license LICENSE
%doc %{_docdir}/jobmem/
%dir %{_sysconfdir}/jobmem
%config(noreplace) %{_sysconfdir}/jobmem/jobmem.conf
%{_bindir}/jobmem
%{_sbindir}/jobmemd
%{_libexecdir}/jobmem-reader
%{_libexecdir}/jobmem-gpu
%{_unitdir}/jobmem*
%{_sysusersdir}/jobmem.conf
%{_datadir}/jobmem/
%{_datadir}/bash-completion/completions/jobmem
%{_mandir}/man?/jobmem*
